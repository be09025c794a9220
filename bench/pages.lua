-- wrk -s pages.lua URL -- COOKIES PATHS
-- Each file has one on a line. People take turns, so that none of them meets the rate limit.
local requests, sent = {}, 0

local function lines(file)
    local all = {}
    for line in io.lines(file) do
        all[#all + 1] = line
    end
    return all
end

function init(args)
    local paths = lines(args[2])
    for index, cookie in ipairs(lines(args[1])) do
        requests[index] = wrk.format("GET", paths[1 + index % #paths], { Cookie = cookie })
    end
end

function request()
    sent = sent + 1
    return requests[1 + sent % #requests]
end
