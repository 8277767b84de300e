// Moving through the pages, by the rules of `sitting.rs`.

const END = pages.length;
const at = { page: 0, criterion: 0, since: 0, revisiting: false, trail: [] };

function openPages(start) {
  const all = [...pages.keys()];
  const isDue = (page) => isOpen(page) || (at.revisiting && !isRated(page));
  return [...all.slice(start).filter(isDue), ...all.slice(0, start).filter(isOpen)];
}

const nextOpen = (start) => openPages(start)[0] ?? END;
const unanswered = (start) => [...criteria.slice(start), ...criteria].find((criterion) => !rating(at.page, criterion));

function turnTo(page) {
  Object.assign(at, { page, since: performance.now() });
  at.criterion = page < END ? (unanswered(0) ?? 0) : 0;
}

async function reply(page, what) {
  await storeAnswer(page, what, performance.now() - at.since);
  at.since = performance.now();
}

async function moveOn() {
  await catchUp().catch(() => {});
  at.trail.push(at.page);
  turnTo(nextOpen(at.page + 1));
}

const canGoBack = () => at.page > 0 || at.trail.length > 0;
const goBack = () => turnTo(at.trail.pop() ?? at.page - 1);

const actions = {
  async rate(point, criterion = at.criterion) {
    if (at.page === END || point > protocol.points) return;
    const isRevision = isRated(at.page);
    await reply(at.page, { rating: [criterion, point] });
    const next = isRevision && criterion + 1 < criteria.length ? criterion + 1 : unanswered(criterion);
    if (next === undefined) await moveOn();
    else at.criterion = next;
  },
  up() {
    if (at.criterion > 0) at.criterion -= 1;
    else if (canGoBack()) {
      goBack();
      at.criterion = criteria.length - 1;
    }
  },
  down() {
    if (at.page < END) at.criterion = Math.min(at.criterion + 1, criteria.length - 1);
  },
  back() {
    if (canGoBack()) goBack();
  },
  async skip() {
    if (at.page === END) return;
    if (isRated(at.page) && at.page + 1 < END) {
      at.trail.push(at.page);
      return turnTo(at.page + 1);
    }
    if (isOpen(at.page)) await reply(at.page, { skipped: true });
    await moveOn();
  },
  async flag() {
    if (at.page < END) await reply(at.page, { offensive: !isSet(at.page, "offensive") });
  },
  async comment(page, typed) {
    // Half of a character, as a cut paste leaves, is not valid in a results file.
    const text = new TextDecoder().decode(new TextEncoder().encode(typed.trim()));
    if (text !== comment(page)) await reply(page, { comment: text });
  },
  revisit() {
    Object.assign(at, { revisiting: true, trail: [] });
    turnTo(nextOpen(0));
  },
};
