# An HTTP server that keeps JSON records in memory, under load from its own clients on loopback.
# Given a port, it waits for other clients instead, whose requests for /next do the same mix of work.
require "http/client"
require "http/server"
require "json"

CLIENTS = 16
PAGE    = 20

def customer(id, revision)
  {
    id: id, revision: revision, name: "customer #{id}",
    tags: Array.new(1 + id % 4) { |i| "tag-#{(id + i * revision) % 500}" },
    orders: Array.new(1 + id % 3) { |i| {item: "item-#{(id * 7 + i) % 9973}", count: revision + i} },
  }
end

pages = ARGV[0].to_i // (PAGE * CLIENTS) * CLIENTS
store = Array.new(pages) { |page| JSON.parse(Array.new(PAGE) { |i| customer(page * PAGE + i, 0) }.to_json) }

turns = Random.new(0)

server = HTTP::Server.new do |context|
  if context.request.path == "/next"
    page = turns.rand(pages)
    if turns.rand(3) == 0
      store[page] = JSON.parse(Array.new(PAGE) { |i| customer(page * PAGE + i, turns.rand(1000)) }.to_json)
    else
      context.response.print(store[page].to_json)
    end
    next
  end
  page = context.request.path.lchop('/').to_i
  if body = context.request.body
    store[page] = JSON.parse(body.gets_to_end)
  else
    context.response.content_type = "application/json"
    # Streaming would end in a second small write, which waits for a delayed ACK.
    context.response.print(store[page].to_json)
  end
end
if port = ARGV[1]?
  server.listen("127.0.0.1", port.to_i)
  exit
end
address = server.bind_unused_port("127.0.0.1")
spawn { server.listen }

# Each client has pages of its own, so that the answers do not depend on who runs first.
sums = Channel(UInt64).new
CLIENTS.times do |number|
  spawn do
    random = Random.new(number)
    sum = 0_u64
    HTTP::Client.new(address.address, address.port) do |client|
      (pages // CLIENTS).times do |step|
        page = random.rand(pages // CLIENTS) * CLIENTS + number
        if step % 3 == 0
          client.put("/#{page}", body: Array.new(PAGE) { |i| customer(page * PAGE + i, step) }.to_json)
        else
          JSON.parse(client.get("/#{page}").body).as_a.each do |found|
            sum = sum &* 31 &+ found["revision"].as_i &+ found["tags"].to_json.bytesize
          end
        end
      end
    end
    sums.send(sum)
  rescue error
    abort error
  end
end
puts Array.new(CLIENTS) { sums.receive }.sort
server.close
