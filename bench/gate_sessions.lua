-- wrk script: each request has a session of its own, so that none is merged.
-- The argument "browser" adds the headers of a page load. With "anonymous" there are those
-- headers and no cookie, so that all requests are equal.
local SESSIONS = 20000
local requests, last = {}, 0

function init(args)
   local headers, others = {}, ""
   if args[1] == "browser" or args[1] == "anonymous" then
      others = "; lang=en; _ga=GA1.1.1234567890.1700000000"
      headers = {
         ["User-Agent"] = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 "
            .. "(KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
         ["Accept"] = "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8",
         ["Accept-Encoding"] = "gzip, deflate, br, zstd",
         ["Accept-Language"] = "en-US,en;q=0.9",
         ["Referer"] = "http://127.0.0.1/courses",
         ["Sec-Fetch-Dest"] = "document",
         ["Sec-Fetch-Mode"] = "navigate",
         ["Sec-Fetch-Site"] = "same-origin",
         ["Upgrade-Insecure-Requests"] = "1",
      }
   end
   for session = 1, SESSIONS do
      if args[1] ~= "anonymous" then
         headers["Cookie"] = string.format("JSESSIONID=%032X%s", session, others)
      end
      requests[session] = wrk.format("GET", nil, headers)
   end
end

function request()
   last = last % SESSIONS + 1
   return requests[last]
end
