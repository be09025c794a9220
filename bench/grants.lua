-- wrk -s grants.lua URL -- KEY FIRST_PERSON hot|spread COMMANDS_A_REQUEST [keyed]
-- Every command is for a new person, so every one is granted and stored.
local person, hot, size, keyed, head

function init(args)
    person, hot, size, keyed = tonumber(args[2]), args[3] == "hot", tonumber(args[4]), args[5]
    head = " HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " .. args[1]
        .. "\r\nContent-Type: application/json\r\n"
end

local function items()
    return '"items":["i' .. (hot and 0 or 1 + person * 7919 % 2000) .. '"]'
end

local function post(path, body)
    local key = keyed and "Idempotency-Key: k" .. person .. "\r\n" or ""
    return "POST " .. path .. head .. key .. "Content-Length: " .. #body .. "\r\n\r\n" .. body
end

function request()
    if size == 1 then
        person = person + 1
        return post("/v1/people/p" .. person .. "/apply", "{" .. items() .. "}")
    end
    local commands = {}
    for index = 1, size do
        person = person + 1
        commands[index] = '{"action":"apply","person":"p' .. person .. '",' .. items() .. "}"
    end
    return post("/v1/batch", "[" .. table.concat(commands, ",") .. "]")
end
