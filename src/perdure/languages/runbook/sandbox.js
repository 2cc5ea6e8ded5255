// The half of javascript.py that runs inside QuickJS.
//
// Values cross to Python only as JSON text, or inside a box {v}, so no conversion of the binding's
// can alter them. Each entry point leaves its findings in a report, which Python reads as JSON.
(() => {
  "use strict";
  const { parse, stringify } = JSON;
  const STAND_IN = /\udf00\udf02?([^\udf01]*)\udf01/u;
  let needs = null; // "clock", or {path} for a withheld value; set even if the expression catches the throw
  let clock = null;

  const need = (what) => {
    needs ??= what;
    throw new Error("value not available");
  };

  // Time and chance come from the journal. Local time is UTC, so that a run resumes alike anywhere.
  const RealDate = Date;
  // Each look moves it on a little, so that a loop which waits for it ends.
  const now = () => Math.floor(((clock ?? need("clock")).now += 2 ** -10));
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

  // Eval blocks. `current` is the one that is running. It asks Python for whatever it awaits.
  let current = null;
  const running = () => current ?? (() => { throw new Error("this works only in an eval block"); })();
  const ask = (request) => new Promise((resolve, reject) => running().asks.push({ request, resolve, reject }));
  const show = (value) => {
    try {
      if (value && typeof value === "object" && !(value instanceof RegExp || value instanceof Error)) {
        return stringify(value, (_, item) => (item instanceof Map || item instanceof Set ? [...item] : item));
      }
    } catch {}
    return typeof value === "string" ? stringify(value) : Object.is(value, -0) ? "-0" : String(value);
  };
  const log = (stream) => (...values) => {
    running().logs.push([stream, values.map((each) => (typeof each === "string" ? each : show(each))).join(" ")]);
  };
  Object.assign(globalThis, {
    console: { log: log("stdout"), info: log("stdout"), warn: log("stderr"), error: log("stderr") },
    output: (value) => void (running().output = String(value)),
    render: (markdown) => ask({ markdown: String(markdown) }),
    renderChildren: (bindings = {}) => ask({ bindings }),
    useContent: (slot = null) => ask({ slot }),
    sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
    setTimeout: (callback, ms, ...args) => {
      const task = running();
      task.timers.set(++task.lastTimer, { due: task.slept + Math.max(Number(ms) || 0, 0), fire: () => callback(...args) });
      return task.lastTimer;
    },
    clearTimeout: (id) => void running().timers.delete(id),
  });

  // Runs no code of the block's, so that making the copy changes nothing.
  const copied = (value, budget, depth = 0) => {
    budget.left -= typeof value === "string" || Array.isArray(value) ? value.length + 1 : 8;
    if (budget.left < 0 || depth > 32) throw new RangeError();
    if (value === null || ["boolean", "string"].includes(typeof value) || Number.isFinite(value)) return value;
    if (![Array.prototype, Object.prototype, null].includes(Object.getPrototypeOf(value))) throw new TypeError();
    const entries = Object.keys(value).map((key) => [key, copied(Object.getOwnPropertyDescriptor(value, key).value, budget, depth + 1)]);
    return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
  };
  const exported = (task) => {
    const budget = { left: task.budget };
    return Object.fromEntries([...task.declared].flatMap(([name, value]) => {
      const left = budget.left;
      try {
        return [[name, copied(value, budget)]];
      } catch {
        budget.left = left;
        return [];
      }
    }));
  };
  const described = (error) =>
    error === null ? "out of memory" : error instanceof Error && error.name === "Error" ? error.message : String(error);

  const equal = (a, b, seen = new Map()) => {
    if (Object.is(a, b)) return true;
    if (!a || !b || typeof a !== "object" || typeof b !== "object") return false;
    if (Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) return false;
    if (seen.get(a) === b) return true;
    seen.set(a, b);
    const same = (x, y) => equal(x, y, seen);
    if (a instanceof Map || a instanceof Set) {
      return a.size === b.size && [...a].every((x) => [...b].some((y) => equal(x, y, new Map(seen))));
    }
    if (a instanceof RealDate && !Object.is(+a, +b)) return false;
    if ((a instanceof RegExp || a instanceof Error) && String(a) !== String(b)) return false;
    if (Array.isArray(a) && a.length !== b.length) return false;
    const keys = Object.keys(a);
    return keys.length === Object.keys(b).length && keys.every((key) => Object.hasOwn(b, key) && same(a[key], b[key]));
  };
  const strict = (value) => {
    try {
      return { value: parse(stringify(value)), ok: equal(value, parse(stringify(value))) };
    } catch {
      return { ok: false };
    }
  };
  const clone = (value, seen = new Map()) => {
    if (!value || typeof value !== "object" || seen.has(value)) return seen.get(value) ?? value;
    const kind = Object.getPrototypeOf(value);
    if (kind === Map.prototype || kind === Set.prototype) return new value.constructor(clone([...value], seen));
    if (kind !== Array.prototype && kind !== Object.prototype) return value;
    const copy = Array.isArray(value) ? [] : {};
    seen.set(value, copy);
    for (const key of Object.keys(value)) {
      const member = Object.getOwnPropertyDescriptor(value, key);
      Object.defineProperty(copy, key, "value" in member ? { ...member, value: clone(member.value, seen) } : member);
    }
    return copy;
  };
  Object.defineProperty(globalThis, "__perdure", { value: { clone, equal, show, strict } });

  const entries = {
    compileBlock: reporting((box, spec) => {
      const [names, code] = parse(spec);
      const start = `"use strict"; (__values, __perdure_bind) => { const [${names}] = __values; return (async () => {`;
      try {
        box.v = (0, eval)(`${start}${code}\n})(); }`);
        return {};
      } catch (error) {
        return { fault: String(error), line: Number(/:(\d+):/.exec(error.stack)?.[1] ?? 0) };
      }
    }),
    begin: reporting((box, compiled, ...boxes) => {
      const task = (box.v = { declared: new Map(), asks: [], timers: new Map(), lastTimer: 0, slept: 0, logs: [] });
      const readers = [];
      const take = (read) => Object.entries(read()).forEach(([name, value]) => task.declared.set(name, value));
      const bind = (read) => (readers.push(read), take(read));
      task.fail = (error) => (task.ending ??= { failure: described(error) });
      task.next = () =>
        compiled.v(boxes.map((each) => each.v), bind)
          .then((value) => {
            if (task.bindsLast) readers.forEach(take);
            task.ending ??= { output: task.output ?? (value == null ? null : String(value)) };
          })
          .catch(task.fail);
      return {};
    }),
    resume: ({ v: task }, text) => {
      const given = parse(text);
      [current, clock, needs, task.budget, task.bindsLast] = [task, given.clock, null, given.budget, given.bindsLast];
      try {
        task.next(given.reply);
      } catch (error) {
        task.fail(error);
      }
    },
    status: (box) => {
      const task = box.v;
      const wanted = needs;
      current = null;
      return reporting(() => {
        needs = wanted;
        const logs = task.logs.splice(0);
        if (task.ending?.failure?.includes("out of memory")) throw null;
        if (task.ending) return { ...task.ending, logs, declared: [...task.declared.keys()], value: exported(task) };
        if (task.asks.length) {
          const { request, resolve, reject } = task.asks.shift();
          task.next = (reply) => ("error" in reply ? reject(new Error(reply.error)) : resolve(reply.text));
          return { logs, asks: request };
        }
        if (!task.timers.size) return { logs, failure: "The block awaits something that can never happen" };
        const [id, { due, fire }] = [...task.timers].reduce((a, b) => (b[1].due < a[1].due ? b : a));
        const sleep = due - task.slept;
        task.timers.delete(id);
        [task.next, task.slept] = [fire, due];
        return { logs, asks: { sleep } };
      })();
    },
    member: reporting((box, task, name) => {
      box.v = task.v.declared.get(parse(name));
      return FINISH.keep(box);
    }),
    report: (box) => box.report,
    adopt: (text) => (text.includes("\\udf00") ? guard({ v: parse(text) }) : { v: parse(text) }),
    adoptPartial: (text, unusable) => {
      const box = entries.adopt(text);
      for (const [key, why] of Object.entries(parse(unusable))) {
        Object.defineProperty(box.v, key, { enumerable: true, get: () => { throw new Error(why); } });
      }
      return box;
    },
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
