// State that Node keeps to itself, and that a clone must not share with its parent. Node has no
// calls for it, but the inspector shows the scopes and private fields that hold it.
import type { Runtime, Session } from 'node:inspector';
import { realGlobal, realProcess } from './realm.js';

type Remote = Runtime.RemoteObject | undefined;
interface Properties extends Runtime.GetPropertiesReturnType {
  readonly privateProperties?: Runtime.PropertyDescriptor[];
}

export const UNDICI = 'internal/deps/undici/undici';

export const inspector = (): typeof import('node:inspector') => require('node:inspector');

/** A session on its own thread answers at once. Undefined stands for an error. */
export function askSession<Answer>(session: Session, method: string, parameters = {}) {
  let answer: unknown;
  const keep = (_error: unknown, result: unknown) => {
    answer = result;
  };
  // The `post` of node:inspector/promises takes no callback.
  Reflect.apply(inspector().Session.prototype.post, session, [method, parameters, keep]);
  return answer as Answer | undefined;
}

/** Shows `value` to the inspector, and returns the object that `find` reaches from there. */
function reach(value: unknown, find: (session: Session, start: Remote) => Remote): unknown {
  const session = new (inspector().Session)();
  const name = '__forkmarkTray';
  const tray: { value: unknown; found?: unknown } = { value };
  Reflect.set(realGlobal(), name, tray);
  try {
    session.connect();
    const start = askSession<Runtime.EvaluateReturnType>(session, 'Runtime.evaluate', {
      expression: `${name}.value`,
    });
    askSession(session, 'Runtime.callFunctionOn', {
      objectId: find(session, start?.result)?.objectId,
      functionDeclaration: `function () { ${name}.found = this; }`,
    });
    return tray.found;
  } finally {
    session.disconnect();
    Reflect.deleteProperty(realGlobal(), name);
  }
}

const propertiesOf = (session: Session, object: Remote) =>
  askSession<Properties>(session, 'Runtime.getProperties', {
    objectId: object?.objectId,
    ownProperties: true,
  });

/** The present values of the variables that a function closes over. */
export function scopeOf<Scope>(closure: unknown): Partial<Scope> {
  const scopes = reach(closure, (session, start) => {
    const hidden = propertiesOf(session, start)?.internalProperties;
    return hidden?.find(({ name }) => name === '[[Scopes]]')?.value;
  }) as ArrayLike<{ readonly description: string; readonly object: object }> | undefined;
  const local = Array.from(scopes ?? []).filter(
    ({ description }) => !/^(Global|Script)/.test(description),
  );
  return Object.assign({}, ...local.reverse().map(({ object }) => object));
}

/** For a field that holds an object. */
export const privateField = (owner: object, field: `#${string}`): unknown =>
  reach(
    owner,
    (session, start) =>
      propertiesOf(session, start)?.privateProperties?.find(({ name }) => name === field)?.value,
  );

/** It costs a full collection. */
export const objectsWithPrototype = (prototype: object) =>
  reach(prototype, (session, start) => {
    const query = { prototypeObjectId: start?.objectId };
    return askSession<{ objects: Remote }>(session, 'Runtime.queryObjects', query)?.objects;
  }) as object[];

let requireInternal: ((id: string) => unknown) | undefined;

/** One of Node's own modules, which no test's mock replaces. Throws if this build hides them. */
export function internal<Module>(id: string): Module {
  requireInternal ??= scopeOf<{ require: NodeJS.Require }>(realProcess().getBuiltinModule).require;
  if (!requireInternal) throw new Error("this build of Node hides its modules' state");
  return requireInternal(id) as Module;
}

export function internalBinding<Binding>(name: string): Binding {
  type Realm = { internalBinding(name: string): Binding };
  return internal<Realm>('internal/bootstrap/realm').internalBinding(name);
}

export const isLoaded = (id: string): boolean =>
  Reflect.get(realProcess(), 'moduleLoadList').includes(`NativeModule ${id}`);
