# A search index whose documents are replaced one by one, with a cache of answers held by WeakRef.
require "weak_ref"

class Document
  getter id : Int32, words : Array(String), fields : Hash(String, String)

  def initialize(@id, random)
    @words = Array.new(12) { "w#{(random.rand(1000) * random.rand(1000)) // 10}" }
    @fields = {"title" => @words.first(3).join(' '), "author" => "user#{random.rand(5000)}"}
  end
end

class Answer
  getter word : String, lines : Array(String)

  def initialize(@word)
    @lines = @word.chars.map_with_index { |char, i| "#{i}:#{char}" }
  end
end

size = ARGV[0].to_i
random = Random.new(12)
counts = Hash(String, Int32).new(0)
documents = Array.new(size) { |id| Document.new(id, random) }
documents.each &.words.each { |word| counts[word] += 1 }

cache = {} of String => WeakRef(Answer)
recent = Deque(Answer).new
sum = 0_u64
(size // 2).times do |step|
  id = random.rand(size)
  documents[id].words.each { |word| counts[word] -= 1 }
  documents[id] = Document.new(id, random)
  documents[id].words.each { |word| counts[word] += 1 }
  next unless step % 8 == 0

  word = documents[random.rand(size)].words.first
  answer = cache[word]?.try(&.value)
  cache[word] = WeakRef.new(answer = Answer.new(word)) unless answer
  raise "the cache gave #{answer.word} for #{word}" unless answer.word == word
  sum = sum &* 31 &+ answer.lines.sum(&.bytesize) &+ counts[word]
  recent << answer
  next unless recent.size > 100
  held = recent.shift
  raise "the cache lost #{held.word}, which is in use" unless cache[held.word].value.same?(held)
end
puts sum, documents.sum(0_i64) { |document| document.fields["title"].bytesize }
