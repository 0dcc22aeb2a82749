// Loads a candidate's module or an adapter: JavaScript as Node does, TypeScript through esbuild.
'use strict';

const fs = require('node:fs');
const { dirname, join } = require('node:path');
const { pathToFileURL } = require('node:url');

const { getOwnPropertyDescriptor } = Reflect;
const { hasOwn, prototype: objectPrototype } = Object;
const functionPrototype = Function.prototype;

const ROOT = process.cwd();
const TYPESCRIPT = /\.([cm]?ts|tsx)$/;
const NEEDS_IMPORT = ['ERR_REQUIRE_ESM', 'ERR_REQUIRE_ASYNC_MODULE'];

// JavaScript that was written for a bundler: Node stops at these before it runs the module.
const NEEDS_BUNDLER = [
  'ERR_MODULE_NOT_FOUND',
  'ERR_UNSUPPORTED_DIR_IMPORT',
  'ERR_UNKNOWN_FILE_EXTENSION',
  'ERR_IMPORT_ASSERTION_TYPE_MISSING',
  'ERR_IMPORT_ATTRIBUTE_MISSING',
];
const MODULE_SYNTAX = /^(Cannot use import statement outside|Unexpected token 'export')/;

const bundler = () => require('./bundler.cjs'); // plain JavaScript starts sooner without it
const isAdapter = (path) => path[0] === '/';

// The real path of a regular file in the snapshot. A link may not lead out of it.
function locate(path) {
  if (isAdapter(path)) return require('./adapters.cjs').missesTree(path) ? null : path;
  try {
    const real = fs.realpathSync.native(join(ROOT, path));
    return real.startsWith(`${ROOT}/`) && fs.statSync(real).isFile() ? real : null;
  } catch {
    return null;
  }
}

// Whether an adapter names a TypeScript file. The hooks for one take a thread and its start-up.
function namesTypeScript(folder) {
  const sources = fs.readdirSync(folder, { withFileTypes: true }).filter((each) => each.isFile());
  return sources.some(({ name }) => /\.([cm]?ts|tsx)\b/.test(fs.readFileSync(join(folder, name))));
}

// The loader resolves to { exports } or { fault, error }, and never rejects.
function createLoader({ calls, esbuild }) {
  const files = { __proto__: null };
  for (const { path } of calls) if (!(path in files)) files[path] = locate(path);
  const typed = Object.keys(files).filter((path) => files[path] && TYPESCRIPT.test(path));
  const loaded = (exports) => ({ __proto__: null, exports });
  const bundled = { __proto__: null };
  const adapter = Object.keys(files).find(isAdapter);
  if (esbuild && adapter && namesTypeScript(dirname(adapter))) bundler().hookTypeScript(esbuild);

  // The adapters share one bundle, and the candidate's files another.
  async function viaBundle(path) {
    const kind = isAdapter(path);
    const group = typed.filter((each) => isAdapter(each) === kind);
    if (group.length > 1 && group.includes(path)) {
      try {
        bundled[kind] ??= await bundler().importBundle(esbuild, group.map((each) => files[each]));
      } catch {
        bundled[kind] = false; // one of them does not compile, which must not fail the others
      }
      if (bundled[kind]) return loaded(await bundled[kind][group.indexOf(path)]());
    }
    return loaded(await (await bundler().importBundle(esbuild, [files[path]]))[0]());
  }

  async function viaNode(file) {
    try {
      if (!file.endsWith('.mjs')) return loaded(require(file));
    } catch (error) {
      if (!NEEDS_IMPORT.includes(error?.code)) throw error;
    }
    return loaded(await import(pathToFileURL(file).href));
  }

  async function load(path) {
    if (typed.includes(path)) return await viaBundle(path);
    try {
      return await viaNode(files[path]);
    } catch (error) {
      const forBundler = NEEDS_BUNDLER.includes(error?.code) || MODULE_SYNTAX.test(error?.message);
      if (!esbuild || !forBundler) throw error;
      return await viaBundle(path);
    }
  }

  return async (path) => {
    if (!files[path]) return { __proto__: null, fault: 'missing_module' };
    try {
      return await load(path);
    } catch (error) {
      return { __proto__: null, fault: 'import_failed', error };
    }
  };
}

// A member of `owner`, unless it is what every object or function inherits.
function memberOf(owner, name) {
  const found = owner[name];
  const isOn = (prototype) => found === getOwnPropertyDescriptor(prototype, name)?.value;
  return hasOwn(owner, name) || !(isOn(objectPrototype) || isOn(functionPrototype)) ? found : null;
}

// The function that a dotted name leads to, and its `this`; or null.
function exported(exports, dotted) {
  try {
    let owner;
    let target = exports;
    for (let index = 0, name = '', first = true; index <= dotted.length; index++) {
      const last = index === dotted.length;
      if (!last && dotted[index] !== '.') {
        name += dotted[index];
        continue;
      }
      owner = target;
      target = memberOf(owner, name);
      const lacking = last ? typeof target !== 'function' : !target;
      if (first && name === 'default' && lacking) target = exports; // CommonJS
      name = '';
      first = false;
    }
    if (typeof target === 'function') return { __proto__: null, target, owner };
  } catch {}
  return null;
}

module.exports = { createLoader, exported };
