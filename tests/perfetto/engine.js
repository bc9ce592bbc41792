// SPDX-License-Identifier: GPL-2.0
// Runs the web worker of Perfetto's interface, which is in the current folder, with stdin as its
// requests and stdout as its replies.
"use strict";

const fs = require("fs");
const vm = require("vm");

globalThis.self = globalThis;
globalThis.location = { href: "" };
globalThis.importScripts = () => {};
globalThis.XMLHttpRequest = class {
  open(method, path) { this.response = fs.readFileSync(path); }
  send() {}
};
console.log = console.error;

vm.runInThisContext(fs.readFileSync("engine_bundle.js", "utf8"));

const port = { postMessage: (reply) => process.stdout.write(reply) };
self.onmessage({ data: port });
process.stdin.on("data", (request) => port.onmessage({ data: request }));
