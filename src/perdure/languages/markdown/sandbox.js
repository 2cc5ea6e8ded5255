// The half of javascript.py that runs inside QuickJS.
//
// Values cross to Python only as JSON text, or inside a box {v}, so no conversion of the binding's
// can alter them. Each entry point leaves its findings in a report, which Python reads as JSON.
(() => {
  "use strict";
  const { parse, stringify } = JSON;
  const STAND_IN = /\udf00([^\udf01]*)\udf01/u;
  let needs = null; // "clock", or {path} for a withheld value; set even if the expression catches the throw
  let clock = null;

  const need = (what) => {
    needs ??= what;
    throw new Error("value not available");
  };

  // Time and chance come from the journal. Local time is UTC, so that a run resumes alike anywhere.
  const RealDate = Date;
  const now = () => (clock ?? need("clock")).now;
  const asUtc = (text) => (/\d:\d\d(:\d\d(\.\d+)?)?$/.test(text) && !/[+-]\d\d:\d\d$/.test(text) ? text + "Z" : text);
  const realParse = RealDate.parse;
  globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    apply: () => new RealDate(now()).toString(),
    construct: (_, args, target) => {
      let time = args.length > 1 ? RealDate.UTC(...args) : args.length ? args[0] : now();
      if (typeof time === "string") time = RealDate.parse(time);
      return Reflect.construct(RealDate, [time], target);
    },
  });
  RealDate.now = now;
  RealDate.parse = (text) => realParse(asUtc(String(text)));
  const date = RealDate.prototype;
  for (const name of Object.getOwnPropertyNames(date)) {
    if (/^[gs]etUTC/.test(name)) date[name.replace("UTC", "")] = date[name];
    else if (/^to(Locale)?(Date|Time)?String$/.test(name)) date[name] = date.toUTCString;
  }
  date.getTimezoneOffset = () => 0;
  Math.random = () => {
    const state = clock ?? need("clock");
    state.seed = BigInt.asUintN(64, BigInt(state.seed) * 6364136223846793005n + 1442695040888963407n);
    return Number(state.seed >> 11n) / 2 ** 53;
  };
  delete globalThis.performance;

  // Turns each member that holds a stand-in into a getter which asks for the real value.
  const guard = (holder) => {
    for (const [key, value] of Object.entries(holder)) {
      const found = typeof value === "string" && STAND_IN.exec(value);
      if (found) Object.defineProperty(holder, key, { enumerable: true, get: () => need({ path: found[1] }) });
      else if (value && typeof value === "object") guard(value);
    }
    return holder;
  };

  const asJson = (value) => {
    if (typeof value === "function" || typeof value === "symbol") throw new TypeError(`a ${typeof value} is not JSON`);
    return value;
  };

  const reporting = (work) => (...args) => {
    const box = {};
    needs = null;
    try {
      box.report = stringify(work(box, ...args));
    } catch (error) {
      box.report = stringify({ error: String(error ?? "out of memory") });
    }
    if (needs) box.report = stringify({ needs });
    return box;
  };

  const FINISH = {
    json: (box) => ({ value: asJson(box.v) }),
    truth: (box) => ({ value: Boolean(box.v) }),
    keep: ({ v }) =>
      v === null || typeof v === "string" || typeof v === "boolean" || (Number.isFinite(v) && !Object.is(v, -0))
        ? { value: v }
        : { opaque: true },
  };

  const entries = {
    report: (box) => box.report,
    adopt: (text) => (text.includes("\\udf00") ? guard({ v: parse(text) }) : { v: parse(text) }),
    compile: reporting((box, spec) => {
      const [names, source] = parse(spec);
      box.v = new Function(...names, `"use strict"; return (${source}\n);`);
      return {};
    }),
    evaluate: reporting((box, compiled, mode, reading, ...boxes) => {
      clock = parse(reading);
      box.v = (0, compiled.v)(...boxes.map((each) => each.v));
      return FINISH[mode](box);
    }),
    json: reporting((_, box) => ({ value: box.v })),
    lookUp: reporting((_, box, path) => {
      const keys = parse(path);
      let value = box.v;
      for (const [depth, key] of keys.entries()) {
        if (value === null || typeof value !== "object") return { lastKey: false };
        if ((value = value[key]) === undefined) return { lastKey: depth === keys.length - 1 };
      }
      return value === undefined ? { lastKey: true } : { value: String(value) };
    }),
  };
  return (name) => entries[name];
})();
