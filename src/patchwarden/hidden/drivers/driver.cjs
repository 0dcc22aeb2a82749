// The fixed driver for JavaScript and TypeScript; ../channel.py describes what it reads and writes.
//
// The candidate shares this process and may patch any global or prototype. So all that runs after
// its first import uses only what is captured here, with no iterator and no method of a value.
'use strict';

const { closeSync, openSync, readFileSync, writeSync } = require('node:fs');
const { isProxy } = require('node:util').types;
const { createLoader } = require('./modules.cjs');

const RESULT_FD = 3;
const { apply, getOwnPropertyDescriptor, getPrototypeOf, ownKeys } = Reflect;
const { hasOwn, prototype: objectPrototype } = Object;
const { isArray, prototype: arrayPrototype } = Array;
const { isPrototypeOf } = objectPrototype;
const { isFinite } = Number;
const { stringify } = JSON;
const { byteLength } = Buffer;
const errorPrototype = Error.prototype;
const functionPrototype = Function.prototype;
const toBytes = Buffer.from.bind(Buffer);
const exitNow = process.reallyExit.bind(process);

const request = JSON.parse(readFileSync(0, 'utf8'));
for (const fd of [0, 1]) {
  closeSync(fd);
  openSync('/dev/null', 'r+');
}

// Node queues in memory what a full pipe will not take, so that printing could fail a candidate.
const openStderr = getOwnPropertyDescriptor(process, 'stderr').get;
let stderr;
Object.defineProperty(process, 'stderr', {
  get() {
    if (!stderr) (stderr = apply(openStderr, process, []))._handle?.setBlocking(true);
    return stderr;
  },
});

const NOT_JSON = 'not_json';
const TOO_LARGE = 'output_limit';

function send(text) {
  const line = `${request.token} ${text}\n`;
  const size = byteLength(line);
  for (let sent = 0, bytes; sent < size; ) {
    try {
      sent += sent
        ? writeSync(RESULT_FD, (bytes ??= toBytes(line)), sent, size - sent)
        : writeSync(RESULT_FD, line);
    } catch (error) {
      if (error.code !== 'EAGAIN') exitNow(1);
    }
  }
}

// JSON text of plain data. It runs none of the candidate's code: no getter, trap or toJSON.
// A cycle ends at the depth limit.
function encode(root) {
  let text = '';
  const put = (piece) => {
    text += piece;
    if (text.length > request.maxBytes) throw TOO_LARGE;
  };
  const member = (owner, key, depth) => {
    const found = getOwnPropertyDescriptor(owner, key);
    if (!found || !found.enumerable || !hasOwn(found, 'value')) throw NOT_JSON;
    visit(found.value, depth + 1);
  };
  const visit = (value, depth) => {
    const type = typeof value;
    if (value === null || type === 'string' || type === 'boolean') return put(stringify(value));
    if (type === 'number' && isFinite(value)) return put(stringify(value));
    if (type !== 'object' || isProxy(value) || depth >= request.maxDepth) throw NOT_JSON;
    const prototype = getPrototypeOf(value);
    const keys = ownKeys(value);
    if (isArray(value)) {
      if (prototype !== arrayPrototype || keys.length !== value.length + 1) throw NOT_JSON;
      put('[');
      for (let index = 0; index < value.length; index++) {
        if (index) put(',');
        member(value, index, depth);
      }
      return put(']');
    }
    if (prototype !== objectPrototype && prototype !== null) throw NOT_JSON;
    put('{');
    for (let index = 0; index < keys.length; index++) {
      if (typeof keys[index] !== 'string') throw NOT_JSON;
      put(`${index ? ',' : ''}${stringify(keys[index])}:`);
      member(value, keys[index], depth);
    }
    return put('}');
  };
  try {
    visit(root, 0);
    return `value ${text}`;
  } catch (fault) {
    return fault === TOO_LARGE ? TOO_LARGE : NOT_JSON;
  }
}

// The name of an error's class, not its `name` property. What is no Error has none.
function thrown(error) {
  try {
    if (!isProxy(error) && apply(isPrototypeOf, errorPrototype, [error])) {
      const { name } = getPrototypeOf(error).constructor;
      if (typeof name === 'string' && name.length <= 128) return `raised ${stringify(name)}`;
    }
  } catch {}
  return 'raised ""';
}

// A function that the module exports, not one that every object or function inherits.
function exported(exports, name) {
  try {
    const found = exports[name];
    const isOn = (prototype) => found === getOwnPropertyDescriptor(prototype, name)?.value;
    const common = isOn(objectPrototype) || isOn(functionPrototype);
    if (typeof found === 'function' && (hasOwn(exports, name) || !common)) return found;
    if (name === 'default' && typeof exports === 'function') return exports;
  } catch {}
  return null;
}

async function main() {
  const { calls, explain } = request;
  const load = createLoader(request);
  const modules = { __proto__: null };
  send('ready');
  for (let index = 0; index < calls.length; index++) {
    const { path, name, args } = calls[index];
    const module = (modules[path] ??= await load(path));
    const target = module.fault ? null : exported(module.exports, name);
    let answer;
    if (!target) {
      answer = module.fault || 'missing_export';
      if (explain) console.error(`${path}, ${name}: ${module.error?.message ?? answer}`);
    } else if (explain) {
      answer = 'missing_export'; // nothing is called, and the answers are not read
    } else {
      send(`${index} start`);
      try {
        answer = encode(await apply(target, module.exports, args));
      } catch (error) {
        answer = thrown(error);
      }
    }
    send(`${index} ${answer}`);
  }
  send('end');
  exitNow(0); // open timers and sockets are no reason to wait
}

main();
