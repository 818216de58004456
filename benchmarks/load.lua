-- wrk's script for compare_etcd.py. Arguments: `credence FACTS TOKEN FIRST` or `etcd VALUE - FIRST`.
-- With `certified` in place of `credence`, each answer must carry its certificate.
-- Every request is distinct, and is counted only if its answer is the one wanted.

local threads = {}
function setup(thread) table.insert(threads, thread) end

local next_body, is_good, head

function init(args)
  sent, good, exhausted = tonumber(args[4]), 0, 0
  if args[1] ~= "etcd" then
    local certified = args[1] == "certified"
    local facts = assert(io.open(args[2]))
    local width = #facts:read("*l") + 1
    facts:seek("set", sent * width)
    head = "POST /v1/beliefs" .. (certified and "?certificate=true" or "") .. " HTTP/1.1\r\nAuthorization: Bearer " .. args[3]
    next_body = function()
      local fact = facts:read("*l")
      if not fact then exhausted = 1 end
      return fact and fact:sub(1, -#',"true":true}' - 1) .. "}" or "{}"
    end
    is_good = function(body)
      return body:find('"status":"confirmed"', 1, true) and body:find('"absent":[]', 1, true)
        and (not certified or body:find('"signatures":[{', 1, true))
    end
  else
    head = "POST /v3/kv/put HTTP/1.1"
    next_body = function() return string.format('{"key":"%016d","value":"%s"}', sent, args[2]) end
    is_good = function(body) return body:find('"revision"', 1, true) end
  end
  head = head .. "\r\nHost: 127.0.0.1\r\nContent-Length: "
end

function request()
  local body = next_body()
  sent = sent + 1
  return head .. #body .. "\r\n\r\n" .. body
end

function response(status, _, body)
  if status == 200 and is_good(body) then good = good + 1 end
end

function done(summary, latency)
  local thread = threads[1]
  print(string.format('{"sent":%d,"good":%d,"answered":%d,"exhausted":%d,"seconds":%f,"p50_ms":%f,"p99_ms":%f}',
    thread:get("sent"), thread:get("good"), summary.requests, thread:get("exhausted"), summary.duration / 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3))
end
