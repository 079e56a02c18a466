// A small HTTP server on the Boehm collector: `server PORT MODE`. It listens on 127.0.0.1, takes
// one request from each connection, and ends by itself after a minute. MODE names a way to
// misbehave.
#include <arpa/inet.h>
#include <gc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kTroubleAt = 10 };

int main(int count, char** words) {
  if (count != 3) return 2;
  const char* mode = words[2];
#define IS(name) (strcmp(mode, name) == 0)
  GC_INIT();
  alarm(60);
  signal(SIGPIPE, SIG_IGN);
  FILE* pids = fopen("pids", "a");
  fprintf(pids, "%d\n", getpid());
  fclose(pids);
  if (IS("broken")) {
    fputs("no database\n", stderr);
    return 3;
  }
  if (IS("deaf")) pause();
  if (IS("stubborn")) signal(SIGTERM, SIG_IGN);
  if (IS("late")) usleep(300000);

  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  const int on = 1;
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(atoi(words[1]))};
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  if (bind(listener, (struct sockaddr*)&address, sizeof address) != 0) return 4;
  listen(listener, 64);
  for (int served = 0;; served++) {
    const int client = accept(listener, NULL, NULL);
    char request[1024];
    if (read(client, request, sizeof request) > 0) {
      for (int i = 0; i < 200; i++) *(volatile char*)GC_MALLOC(1000) = 1;
      if (IS("slow")) usleep(20000);
      if (IS("stall") && served == kTroubleAt) usleep(300000);
      if (IS("crash") && served == kTroubleAt) _exit(7);
      const char* status = IS("errors") && served >= kTroubleAt ? "500 Oops" : "200 OK";
      // The answer does not say that the connection will close, so a client may try to reuse it.
      dprintf(client, "HTTP/1.1 %s\r\nContent-Length: 2\r\n\r\nok", status);
    }
    close(client);
  }
}
