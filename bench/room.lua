-- wrk script: polls with each pass in a file, in turn.
-- The arguments are the file, the path, the Accept header, and "once" to stop after one round.
local requests, last, answered = {}, 0, 0

local function count()
   answered = answered + 1
   if answered == #requests then os.exit(0) end
end

function init(args)
   for pass in io.lines(args[1]) do
      local headers = { Accept = args[3], Cookie = "rushline=" .. pass }
      requests[#requests + 1] = wrk.format("GET", args[2], headers)
   end
   -- wrk reads answers more slowly once this is defined.
   if args[4] == "once" then response = count end
end

function request()
   last = last % #requests + 1
   return requests[last]
end
