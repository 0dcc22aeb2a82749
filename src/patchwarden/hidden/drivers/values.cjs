// Arguments from JSON and results to JSON, inside the sandbox; ../typed_values.py has the forms.
//
// The candidate may patch any global or prototype. So this uses only what is captured here, with no
// iterator and no method of a value, and runs none of its code: no getter, trap or toJSON.
'use strict';

const { isBooleanObject, isMap, isNumberObject, isProxy, isSet, isStringObject, isUint8Array } =
  require('node:util').types;

const { BigInt, Map, Number, Set } = globalThis;
const { apply, getOwnPropertyDescriptor, getPrototypeOf, ownKeys } = Reflect;
const { hasOwn, is, prototype: objectPrototype } = Object;
const { isArray, prototype: arrayPrototype } = Array;
const { isPrototypeOf } = objectPrototype;
const { isFinite } = Number;
const { stringify } = JSON;
const { forEach: forEachEntry, set: setEntry } = Map.prototype;
const { forEach: forEachMember, add: addMember } = Set.prototype;
const { base64Slice } = Buffer.prototype;
const { valueOf: stringOf, slice } = String.prototype;
const { valueOf: numberOf } = Number.prototype;
const { valueOf: booleanOf } = Boolean.prototype;
const errorPrototype = Error.prototype;
const toBytes = Buffer.from.bind(Buffer);

const NOT_JSON = 'not_json';
const TOO_LARGE = 'output_limit';

// The JavaScript value of a normalised typed one, which is used up.
function decode(value) {
  if (value === null || typeof value !== 'object') return value;
  if (hasOwn(value, '$bytes')) return toBytes(value.$bytes, 'base64');
  if (hasOwn(value, '$int')) return BigInt(value.$int);
  if (hasOwn(value, '$float')) return Number(value.$float);
  if (hasOwn(value, '$undefined')) return undefined;
  if (hasOwn(value, '$set')) {
    const set = new Set();
    for (let n = 0; n < value.$set.length; n++) apply(addMember, set, [decode(value.$set[n])]);
    return set;
  }
  if (hasOwn(value, '$map')) {
    const map = new Map();
    for (let n = 0; n < value.$map.length; n++) apply(setEntry, map, decode(value.$map[n]));
    return map;
  }
  const owner = hasOwn(value, '$object') ? value.$object : value;
  const keys = ownKeys(owner);
  for (let n = 0; n < keys.length; n++) owner[keys[n]] = decode(owner[keys[n]]);
  return owner;
}

// The answer for one result: `value JSON`, or a fault. A cycle ends at the depth limit.
function encode(root, { maxBytes, maxDepth, typed }) {
  let text = '';
  const put = (piece) => {
    text += piece;
    if (text.length > maxBytes) throw TOO_LARGE;
  };
  const member = (owner, key, depth) => {
    const found = getOwnPropertyDescriptor(owner, key);
    if (!found || !found.enumerable || !hasOwn(found, 'value')) throw NOT_JSON;
    visit(found.value, depth + 1);
  };
  const array = (value, depth) => {
    const isSubclass = getPrototypeOf(value) !== arrayPrototype;
    if (isSubclass ? !typed : ownKeys(value).length !== value.length + 1) throw NOT_JSON;
    put('[');
    for (let index = 0; index < value.length; index++) {
      if (index) put(',');
      member(value, index, depth);
    }
    put(']');
  };
  const object = (value, depth) => {
    const prototype = getPrototypeOf(value);
    if (prototype !== objectPrototype && prototype !== null) throw NOT_JSON;
    const keys = ownKeys(value);
    let literal = false;
    for (let index = 0; index < keys.length; index++) {
      if (typeof keys[index] !== 'string') throw NOT_JSON;
      literal ||= typed && keys[index] !== '' && keys[index][0] === '$';
    }
    put(literal ? '{"$object":{' : '{');
    for (let index = 0; index < keys.length; index++) {
      put(`${index ? ',' : ''}${stringify(keys[index])}:`);
      member(value, keys[index], depth);
    }
    put(literal ? '}}' : '}');
  };
  const collection = (value, depth) => {
    let count = 0;
    const keyed = isMap(value);
    const entry = (item, key) => {
      if (count++) put(',');
      if (!keyed) return visit(item, depth + 1);
      put('[');
      visit(key, depth + 1);
      put(',');
      visit(item, depth + 1);
      put(']');
    };
    put(keyed ? '{"$map":[' : '{"$set":[');
    apply(keyed ? forEachEntry : forEachMember, value, [entry]);
    put(']}');
  };
  const visit = (value, depth) => {
    const type = typeof value;
    if (typed) {
      if (type === 'undefined') return put('{"$undefined":true}');
      if (type === 'bigint') return put(`{"$int":"${value}"}`);
      if (is(value, -0)) return put('{"$float":"-0.0"}');
      if (type === 'number' && !isFinite(value)) return put(`{"$float":"${value}"}`);
    }
    if (value === null || type === 'string' || type === 'boolean') return put(stringify(value));
    if (type === 'number' && isFinite(value)) return put(stringify(value));
    if (type !== 'object' || isProxy(value) || depth >= maxDepth) throw NOT_JSON;
    if (isArray(value)) return array(value, depth);
    if (typed) {
      if (isUint8Array(value)) return put(`{"$bytes":"${apply(base64Slice, value, [])}"}`);
      if (isMap(value) || isSet(value)) return collection(value, depth);
      if (isStringObject(value)) return visit(apply(stringOf, value, []), depth);
      if (isNumberObject(value)) return visit(apply(numberOf, value, []), depth);
      if (isBooleanObject(value)) return visit(apply(booleanOf, value, []), depth);
    }
    return object(value, depth);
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

// The start of an error's message, as JSON. This runs the error's code, so it is for trusted code.
function messageOf(error, characters) {
  try {
    return stringify(apply(slice, `${error?.message ?? error}`, [0, characters]));
  } catch {
    return '""';
  }
}

module.exports = { decode, encode, messageOf, thrown };
