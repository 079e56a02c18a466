// The code under test. Set BUGS=1 to break it and see the examples fail.
class Widget {
  constructor(bus) {
    this.bus = bus;
    this.onResize = () => this.draw();
    bus.on('resize', this.onResize);
  }

  draw() {
    return 'drawn';
  }

  close() {
    if (!process.env.BUGS) this.bus.off('resize', this.onResize);
  }
}

function median(samples) {
  const sorted = process.env.BUGS ? samples.sort() : samples.toSorted();
  return sorted[sorted.length >> 1];
}

module.exports = { Widget, median };
