"use strict";
// The rater's answers, in the browser's database and in a results file. `answer.rs` and `exchange.rs` define both.

const [{ booklet, pictures, answers: packed }, extras] = JSON.parse(document.getElementById("pack").textContent);
const { protocol, pages } = booklet;
const criteria = [...protocol.criteria.keys()];

const answers = new Map();
const byPage = pages.map(() => []);
const replaced = new Set();
// Null if the browser will not store anything.
let database = null;

function remember(answer) {
  if (answers.has(answer.id)) return;
  answers.set(answer.id, answer);
  byPage[answer.page].push(answer);
  answer.replaces.forEach((id) => replaced.add(id));
}

packed.forEach(remember);

const outcome = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = request.oncomplete = () => resolve(request.result);
    request.onerror = request.onabort = () => reject(request.error);
  });

async function openDatabase() {
  const request = indexedDB.open(`punchline-${booklet.study}-${booklet.rater}`, 1);
  request.onupgradeneeded = () => request.result.createObjectStore("answers", { autoIncrement: true });
  database = await outcome(request);
  await catchUp();
}

// Takes in what this and any other tab has stored.
let bookmark = 0;
async function catchUp() {
  if (!database) return;
  const table = database.transaction("answers").objectStore("answers");
  const newer = IDBKeyRange.lowerBound(bookmark, true);
  const [keys, found] = await Promise.all([outcome(table.getAllKeys(newer)), outcome(table.getAll(newer))]);
  found.forEach(remember);
  bookmark = keys.at(-1) ?? bookmark;
}

const fieldOf = (reply) => (reply.rating ? reply.rating[0] : Object.keys(reply)[0]);
const standing = (page, field) => byPage[page].filter((one) => fieldOf(one.reply) === field && !replaced.has(one.id));
const counted = (page, field) => standing(page, field).sort((a, b) => a.at_ms - b.at_ms || a.id - b.id).at(-1)?.reply;
const rating = (page, criterion) => counted(page, criterion)?.rating[1];
const comment = (page) => counted(page, "comment")?.comment ?? "";
const isSet = (page, field) => counted(page, field)?.[field] ?? false;
const isRated = (page) => criteria.every((criterion) => rating(page, criterion));
const isOpen = (page) => !isRated(page) && !isSet(page, "skipped");

async function storeAnswer(page, reply, spentMs) {
  const [high, low] = crypto.getRandomValues(new Uint32Array(2));
  const answer = {
    id: (high >>> 11) * 2 ** 32 + low,
    page,
    reply,
    at_ms: Date.now(),
    spent_ms: Math.min(Math.round(spentMs), 2 ** 32 - 1),
    replaces: standing(page, fieldOf(reply)).map((old) => old.id),
  };
  if (database) {
    const transaction = database.transaction("answers", "readwrite", { durability: "strict" });
    transaction.objectStore("answers").add(answer);
    await outcome(transaction);
  }
  remember(answer);
}

function crc32(bytes) {
  let sum = ~0;
  for (const byte of bytes) {
    sum ^= byte;
    for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? 0xedb88320 : 0);
  }
  return ~sum >>> 0;
}

function resultsFile() {
  const contents = JSON.stringify({ study: booklet.study, rater: booklet.rater, answers: [...answers.values()] });
  const heading = { punchline: "results", version: 1, crc32: crc32(new TextEncoder().encode(contents)) };
  return new Blob([`${JSON.stringify(heading)}\n${contents}\n`], { type: "application/octet-stream" });
}
