// Times as the input wrote them: dates in UTC, a clock without dates, plain seconds, or rows.

const DAY = 86400;
const times = { style: null, now: null }; // how the input writes times, and the server's clock

// Without a word from the input, small times count from a recording's start, not from 1970.
function styleOf(seconds) {
  if (seconds == null) return "rows";
  if (seconds <= -6e10 || seconds >= 1e11) return "seconds";
  return times.style ?? (Math.abs(seconds) >= 1e8 ? "dates" : "seconds");
}

const preciseText = new Intl.NumberFormat("en", { maximumFractionDigits: 6 }).format;
const twoDigits = (number) => `${number}`.padStart(2, "0");

// Return the date and the time of day. A clock has no date, and may run past 24:00.
function dateAndTime(seconds, style) {
  const milliseconds = Math.round(seconds * 1000);
  const [date, time] = new Date(milliseconds).toISOString().replace(/(\.000)?Z/, "").split("T");
  return style === "dates" ? [date, time] : ["", twoDigits(Math.floor(milliseconds / 3.6e6)) + time.slice(2)];
}

function timeText(x, style = styleOf(x)) {
  if (style === "rows") return `row ${whole(Math.round(x))}`;
  if (style === "seconds") return `${preciseText(+x.toFixed(3))} s`;
  const [date, time] = dateAndTime(x, style);
  return date ? `${date} ${time} UTC` : time;
}

// `x` is in the units of an event's `place`.
const placeText = (event, x) => timeText(x, styleOf(event.start_time));

function briefText(event, x) {
  const today = times.now ? `${dateAndTime(times.now, "dates")[0]} ` : "";
  return placeText(event, x).replace(today, "").replace(/\.\d+ UTC/, " UTC");
}

function lengthText(seconds) {
  const units = [[365.25 * DAY, "years"], [DAY, "days"], [3600, "h"], [60, "min"], [1, "s"]];
  const [size, unit] = units.find(([each]) => seconds >= 2 * each) ?? units.at(-1);
  return `${+(seconds / size).toPrecision(3)} ${unit}`;
}

const agoText = (seconds) => `${lengthText(Math.max(Math.round(seconds), 0)).replace(/\.\d+/, "")} ago`;

const TICK_SECONDS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800]
  .concat([1, 2, 3, 6, 12].map((hours) => hours * 3600), [1, 2, 4, 7, 14].map((days) => days * DAY));

// Return at most about `count` round times.
function timeTicks(low, high, count) {
  const least = (high - low) / count;
  const multiples = (step, from, to) =>
    Array.from({ length: Math.floor(to / step) - Math.ceil(from / step) + 1 }, (_, at) => (Math.ceil(from / step) + at) * step);
  const step = TICK_SECONDS.find((each) => each >= least);
  if (step) return multiples(step, low, high);
  const monthOf = (seconds) => new Date(seconds * 1000).getUTCFullYear() * 12 + new Date(seconds * 1000).getUTCMonth();
  const months = [1, 2, 3, 6].find((each) => each * 31 * DAY >= least) ?? 12 * Math.ceil(least / 366 / DAY);
  return multiples(months, monthOf(low) + 1, monthOf(high)).map((month) => new Date(0).setUTCFullYear(0, month, 1) / 1000);
}

// The date stands under the first tick of each day.
function timeTickTexts(ticks, style) {
  const parts = ticks.map((tick) => dateAndTime(tick, style));
  const allAre = (step) => ticks.every((tick) => tick % step === 0);
  return parts.map(([date, time], at) => {
    if (date && allAre(DAY)) return date;
    return (allAre(60) ? time.slice(0, -3) : time) + (date && date !== parts[at - 1]?.[0] ? `\n${date}` : "");
  });
}
