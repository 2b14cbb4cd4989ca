// waldo's JavaScript interpreter: runs one request a line, and shows the value of a last expression.
// The inspector's REPL mode allows top-level await, and declaring a name again.
(async () => {
  const session = new (require("inspector").Session)();
  const post = require("util").promisify(session.post.bind(session));
  const write = process.stdout.write.bind(process.stdout);
  const print = console.log;

  process.stdout._handle?.setBlocking?.(true);
  process.stderr.write = write;
  process.on("uncaughtException", (error) => print("Uncaught", error));
  session.connect();
  globalThis.load = (name) => import(name); // Node gives the inspector's scripts no import()

  async function valueOf({ objectId, value, unserializableValue }) {
    if (!objectId) return unserializableValue ? (0, eval)(unserializableValue) : value;
    const functionDeclaration = "function () { 'use strict'; globalThis._ = this; }";
    await post("Runtime.callFunctionOn", { objectId, functionDeclaration });
    return globalThis._;
  }

  async function run(expression) {
    const reply = await post("Runtime.evaluate", { expression, replMode: true, awaitPromise: true });
    if (reply.exceptionDetails) throw await valueOf(reply.exceptionDetails.exception);
    const value = await valueOf(reply.result);
    if (value !== undefined) print("%O", value);
    return "ok";
  }

  function fail(error) {
    print("Uncaught", error?.stack?.replace(/\n +at (.*\()?(node:|\[eval\])[^]*/, "") ?? error);
    if (error?.code === "ERR_VM_DYNAMIC_IMPORT_CALLBACK_MISSING" || /import statement/.test(error?.message))
      print("Use require(name), or for an ES module, await load(name).");
    return "error";
  }

  let stop;

  async function answer({ code, mark }) {
    const late = new Promise((resolve) => (stop = resolve));
    const status = await Promise.race([run(code).catch(fail), late]);
    await new Promise(setImmediate);
    write(`\x1ewaldo:${status}:${mark}`);
  }

  for await (const line of require("readline").createInterface({ input: process.stdin })) {
    if (line) answer(JSON.parse(line));
    else stop("timeout");
  }
})();
