// The same as shop.go.
"use strict";

let sink = 0;

function hash() {
    for (let i = 0; i < 100000; i++) {
        sink = (Math.imul(sink, 31) + i) & 0xfffff;
    }
}

function storeOrder() {
    for (let i = 0; i < 4; i++) {
        hash();
    }
}

function auditOrder(rounds) {
    for (let i = 0; i < rounds; i++) {
        hash();
    }
}

const [rounds, milliseconds] = process.argv.slice(2).map(Number);
for (const end = Date.now() + milliseconds; Date.now() < end;) {
    storeOrder();
    auditOrder(rounds);
}
