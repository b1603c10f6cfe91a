"""Cases recorded from Apache Flink 2.2.0, replayed against the real server. `record.py` makes new ones."""
