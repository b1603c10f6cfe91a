-- Makes wrk post the file that follows "--", and end with: replies, failures, microseconds.
function init(arguments)
    wrk.method = "POST"
    wrk.body = assert(io.open(arguments[1], "rb")):read("*a")
end

function done(summary)
    local errors = summary.errors
    local failures = errors.connect + errors.read + errors.write + errors.status
    io.write(string.format("%d %d %d\n", summary.requests, failures, summary.duration))
end
