-- wrk script: prints as many new passes as the argument says, and stops.
local wanted = 0

function init(args)
   wanted = tonumber(args[1])
end

function response(_, headers)
   print(headers["rushline-pass"])
   wanted = wanted - 1
   if wanted == 0 then os.exit(0) end
end
