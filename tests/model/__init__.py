"""A naive model of a query, and a property test that compares the engine with it.

The model shares no code and no technique with the engine: it keeps every event, and works everything out again each
time. Times are milliseconds, and minus infinity is "no watermark yet".
"""
