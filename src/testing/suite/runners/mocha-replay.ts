// Gives mocha's reporter the events of the workers, on real suites and tests, as one run would.
import { deserialize } from 'node:v8';
import { unpackThrown } from '../../../snapshot/run/thrown.js';
import type { Message, MochaClass, Node, NodeRecord, Runner, Suite } from './mocha-protocol.js';

export function printOutput(message: Message): void {
  if (message.kind === 'output')
    process[message.stream].write(Buffer.from(message.base64, 'base64'));
}

const isInside = (node: Node | undefined, suite: Node): boolean =>
  node !== undefined && (node === suite || isInside(node.parent, suite));

/** The suites and tests of the whole run, which this process never loads. */
export class Tree {
  private readonly nodes = new Map<string, Node>();

  constructor(
    private readonly mocha: MochaClass,
    readonly root: Suite,
  ) {
    this.nodes.set('', root);
  }

  get(id: string): Node {
    return this.nodes.get(id) as Node;
  }

  /** Makes the node if it is new. */
  update(record: NodeRecord): Node {
    if (record.id === '') return this.root;
    const node = this.nodes.get(record.id) ?? this.create(record);
    this.nodes.set(record.id, node);
    if (record.kind === 'hook') node.ctx = { currentTest: this.nodes.get(record.testId ?? '?') };
    return Object.assign(node, record.fields);
  }

  private create({ kind, parentId = '', fields: { title = '' } }: NodeRecord): Node {
    const parent = (this.nodes.get(parentId) ?? this.root) as Suite;
    if (kind === 'suite') return this.mocha.Suite.create(parent, title);
    if (kind === 'hook') return Object.assign(new this.mocha.Hook(title), { parent });
    const test = new this.mocha.Test(title);
    parent.addTest(test);
    return test;
  }
}

export class Replay {
  private readonly openSuites: Node[] = [];
  private readonly failedHooks = new Set<string>();

  constructor(
    private readonly runner: Runner,
    private readonly tree: Tree,
  ) {}

  /** `nextTest` is the first of the next worker's. Its suites stay open. */
  hear(message: Message, nextTest: Node | undefined): void {
    printOutput(message);
    if (message.kind !== 'event') return;
    const { name, error } = message;
    const node = this.tree.update(message.node);
    const thrown = error && unpackThrown(deserialize(Buffer.from(error, 'base64')));
    if (name === 'suite') this.open(node);
    else if (name === 'suite end') {
      this.closeSuites((suite) => isInside(suite, node) && !this.staysOpen(suite, nextTest));
    } else if (name !== 'fail') this.runner.emit(name, node, thrown);
    else if (this.isNews(message.node, thrown)) this.fail(node, thrown);
  }

  /** Each worker runs the `before` and `after` hooks again, and each failure is told once. */
  private isNews({ kind, parentId, fields }: NodeRecord, thrown: unknown): boolean {
    if (kind !== 'hook' || !/^"(before|after) all" hook/.test(fields.title ?? '')) return true;
    const key = JSON.stringify([parentId, fields.originalTitle, Object(thrown).message]);
    return this.failedHooks.size < this.failedHooks.add(key).size;
  }

  /** Reports a worker that has crashed, as a failed hook with the title given. */
  crashed(title: string, file: string, error: Error): void {
    this.open(this.tree.root);
    const fields = { title, file, state: 'failed', pending: false };
    this.fail(this.tree.update({ id: title, parentId: '', kind: 'hook', fields }), error);
  }

  closeSuites(shouldClose: (suite: Node) => boolean): void {
    for (
      let last = this.openSuites.at(-1);
      last && shouldClose(last);
      last = this.openSuites.at(-1)
    ) {
      this.runner.emit('suite end', this.openSuites.pop());
    }
  }

  closeAllBut(nextTest: Node | undefined): void {
    this.closeSuites((suite) => !this.staysOpen(suite, nextTest));
  }

  private staysOpen(suite: Node, nextTest: Node | undefined): boolean {
    return suite === this.tree.root || isInside(nextTest, suite);
  }

  private open(suite: Node): void {
    if (this.openSuites.includes(suite)) return;
    this.openSuites.push(suite);
    this.runner.emit('suite', suite);
  }

  private fail(node: Node, thrown: unknown): void {
    this.runner.failures++;
    this.runner.emit('fail', node, thrown);
  }
}
