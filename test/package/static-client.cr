# Keeps strings in a class variable while fibers make garbage, and raises through the unwinder.
module Kept
  class_getter words = [] of String
end

done = Channel(Nil).new
4.times do
  spawn do
    50_000.times do |i|
      word = i.to_s * 3
      Kept.words << word if i % 100 == 0
      Fiber.yield if i % 1000 == 0
    end
    done.send(nil)
  end
end
4.times { done.receive }

begin
  raise Kept.words.sum { |word| word[0, word.size // 3].to_i }.to_s
rescue error
  puts error.message
end
