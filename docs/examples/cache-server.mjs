// An HTTP server that keeps its rendered pages in a forkmark heap, least recently used first out.
//   node cache-server.mjs [PORT] [CACHE_MIB]
import { createServer } from 'node:http';
import { Heap, HeapExhaustedError, HeapMap } from 'forkmark';

const [port = 8080, cacheMiB = 256] = process.argv.slice(2).map(Number);
const cacheBytes = cacheMiB * 2 ** 20;

// Every turn of the event loop is a safepoint, so the server never has to ask for a collection.
const heap = new Heap({ limit: 2.5 * cacheBytes });
const pages = new HeapMap(heap);
let storedBytes = 0;

const render = (url) => `This is ${url}\n`.repeat(200);
const costOf = (url, page) => url.length + heap.bytes.length(page);

function evictOldest() {
  const url = pages.oldestKey();
  storedBytes -= costOf(url, pages.get(url));
  pages.delete(url);
}

/** Returns the page's ref, which is safe until this turn of the event loop ends. */
function lookUp(url, response) {
  let page = pages.get(url);
  response.setHeader('x-cache', page === undefined ? 'miss' : 'hit');
  if (page === undefined) {
    page = heap.bytes.from(render(url));
  } else {
    pages.delete(url);
    storedBytes -= costOf(url, page);
  }
  pages.set(url, page);
  storedBytes += costOf(url, page);
  while (storedBytes > cacheBytes) evictOldest();
  return page;
}

const server = createServer((request, response) => {
  response.setHeader('content-type', 'text/plain; charset=utf-8');
  if (request.url === '/stats') {
    response.end(JSON.stringify({ pages: pages.size, ...heap.stats() }));
    return;
  }
  try {
    // The socket reads the heap's own bytes. The pin keeps them, even if the page is evicted first.
    const { view, release } = heap.bytes.pin(lookUp(request.url, response));
    response.end(view).once('close', release);
  } catch (error) {
    if (!(error instanceof HeapExhaustedError)) throw error;
    response.end(render(request.url));
  }
});

server.listen(port, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
