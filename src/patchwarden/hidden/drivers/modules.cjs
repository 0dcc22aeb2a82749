// Loads a candidate's module: JavaScript as Node does, TypeScript through esbuild.
'use strict';

const fs = require('node:fs');
const { dirname, join, relative } = require('node:path');
const { pathToFileURL } = require('node:url');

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

// What a file knows of its own place. In a bundle, each is first a placeholder.
const PLACES = {
  'import.meta.url': '__patchwarden_url__',
  'import.meta.dirname': '__patchwarden_folder__',
  'import.meta.filename': '__patchwarden_file__',
  __dirname: '__patchwarden_folder__',
  __filename: '__patchwarden_file__',
};

// The real path of a regular file in the snapshot. A link may not lead out of it.
function locate(path) {
  try {
    const real = fs.realpathSync.native(join(ROOT, path));
    return real.startsWith(`${ROOT}/`) && fs.statSync(real).isFile() ? real : null;
  } catch {
    return null;
  }
}

// esbuild puts a comment with a file's path before its code, which says whose placeholder it is.
function fillPlaces(code) {
  if (!code.includes('__patchwarden_')) return code;
  let file = ROOT;
  return code.replace(/^ *\/\/ (.+)$|__patchwarden_(url|folder|file)__/gm, (found, path, place) => {
    if (place) {
      return JSON.stringify({ url: pathToFileURL(file).href, folder: dirname(file), file }[place]);
    }
    if (fs.existsSync(join(ROOT, path))) file = join(ROOT, path);
    return found;
  });
}

// One bundle for all the files, so that they share state. It gives a function to import each.
function bundle(esbuild, files) {
  const imports = files.map((file) => `() => import(${JSON.stringify(`./${relative(ROOT, file)}`)})`);
  const banner =
    `const require = (await import('node:module')).createRequire(${JSON.stringify(files[0])}),` +
    ' __patchwardenModule = { exports: {} };';
  const built = require('node:child_process').spawnSync(
    esbuild,
    [
      ...['--bundle', '--format=esm', '--platform=node', `--target=node${process.versions.node}`],
      ...['--keep-names', '--ignore-annotations', '--legal-comments=none', '--log-level=error'],
      ...['--external:*.node', `--banner:js=${banner}`, '--define:module=__patchwardenModule'],
      ...Object.entries(PLACES).map(([name, placeholder]) => `--define:${name}=${placeholder}`),
    ],
    {
      input: `export default [${imports.join(', ')}];`,
      cwd: ROOT,
      env: { GOMAXPROCS: '1' },
      encoding: 'utf8',
      maxBuffer: Infinity,
    },
  );
  if (built.status !== 0) throw built.error ?? new Error(built.stderr);
  return fillPlaces(built.stdout);
}

let bundles = 0;

// The file is gone again before any of its modules runs.
async function importBundle(code) {
  const file = `/tmp/.patchwarden-${bundles++}.mjs`;
  fs.writeFileSync(file, code);
  try {
    return (await import(file)).default;
  } finally {
    fs.unlinkSync(file);
  }
}

// The loader resolves to { exports } or { fault, error }, and never rejects.
function createLoader({ calls, esbuild }) {
  const files = { __proto__: null };
  for (const { path } of calls) if (!(path in files)) files[path] = locate(path);
  const typed = Object.keys(files).filter((path) => files[path] && TYPESCRIPT.test(path));
  const loaded = (exports) => ({ __proto__: null, exports });
  let together;

  async function viaBundle(path) {
    if (typed.length > 1 && typed.includes(path)) {
      try {
        together ??= await importBundle(bundle(esbuild, typed.map((each) => files[each])));
      } catch {
        together = false; // one of them does not compile, which must not fail the others
      }
      if (together) return loaded(await together[typed.indexOf(path)]());
    }
    return loaded(await (await importBundle(bundle(esbuild, [files[path]])))[0]());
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

module.exports = { createLoader };
