// The fixed driver for JavaScript and TypeScript; ../driver_protocol.py says what it reads and writes.
//
// The candidate shares this process and may patch any global or prototype. So all that runs after
// its first import uses only what is captured here, with no iterator and no method of a value.
'use strict';

const { closeSync, openSync, readFileSync, writeSync } = require('node:fs');
const { createLoader, exported } = require('./modules.cjs');
const { decode, encode, messageOf, thrown } = require('./values.cjs');

const RESULT_FD = 3;
const { apply, getOwnPropertyDescriptor } = Reflect;
const { byteLength } = Buffer;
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

async function main() {
  const { calls, explain, messageCharacters } = request;
  if (request.typed) for (const call of calls) decode(call.args);
  const load = createLoader(request);
  const adapters = calls.some(({ path }) => path[0] === '/') && require('./adapters.cjs');
  const modules = { __proto__: null };
  send('ready');
  for (let index = 0; index < calls.length; index++) {
    const { path, name, args } = calls[index];
    const module = (modules[path] ??= await load(path));
    const found = module.fault ? null : exported(module.exports, name);
    let answer;
    if (!found) {
      answer = module.fault || 'missing_export';
      if (explain) console.error(`${path}, ${name}: ${module.error?.message ?? answer}`);
    } else if (explain) {
      answer = 'missing_export'; // nothing is called, and the answers are not read
    } else {
      send(`${index} start`);
      try {
        answer = encode(await apply(found.target, found.owner, args), request);
      } catch (error) {
        answer = thrown(error);
        if (messageCharacters) answer += ` ${messageOf(error, messageCharacters)}`;
        if (path[0] === '/' && adapters.isFromImport(error, path)) {
          answer = module.fault = 'import_failed';
        }
      }
    }
    send(`${index} ${answer}`);
  }
  send('end');
  exitNow(0); // open timers and sockets are no reason to wait
}

main();
