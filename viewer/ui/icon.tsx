import type { JSX } from "preact";

const circle = (x: number, y: number, r: number): string =>
  `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const RING = circle(8, 8, 6);

// Strokes on a 16 by 16 grid.
const PATHS = {
  loop: "M13 8a5 5 0 1 1-1.7-3.75M11.7 1.6v3h-3M8 8h.01",
  thought: "M6 11.5C6 9.8 3.8 9 3.8 6.2a4.2 4.2 0 0 1 8.4 0c0 2.8-2.2 3.6-2.2 5.3zM6.5 14h3",
  action: "M9 1.5 3 9h4.5L7 14.5 13 7H8.5z",
  eye: `M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8z${circle(8, 8, 1.8)}`,
  check: "m3 8.5 3.3 3.3L13 4.5",
  done: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  failed: `${RING}M6 6l4 4M10 6l-4 4`,
  stopped: `${RING}M5.5 8h5`,
  paused: `${RING}M6.6 6v4M9.4 6v4`,
  clock: `${RING}M8 4.8V8l2 1.3`,
  info: `${RING}M8 7.5v3.3M8 5.2h.01`,
  spinner: "M14 8a6 6 0 1 1-6-6",
  warn: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5h.01",
  shield: "M8 1.5 2.8 3.5v4c0 3.2 2.2 5.7 5.2 7 3-1.3 5.2-3.8 5.2-7v-4z",
  flag: "M3.5 14.5V2.5h9l-2 3 2 3h-9",
  user: `${circle(8, 5, 2.7)}M2.8 14a5.2 4 0 0 1 10.4 0`,
  fork: `${circle(4, 3.5, 1.6)}${circle(12, 3.5, 1.6)}${circle(8, 12.5, 1.6)}M4 5.1V6a2 2 0 0 0 2 2h4a2 2 0 0 0 2-2v-.9M8 8v2.9`,
  retry: "M3 8a5 5 0 1 0 1.7-3.750M4.3 1.6v3h3",
  left: "M10 3.5 5.5 8l4.5 4.5",
  right: "M6 3.5 10.5 8 6 12.5",
  close: "M4 4l8 8M12 4l-8 8",
  plus: "M8 3v10M3 8h10",
  search: `${circle(7, 7, 4.5)}M10.5 10.5 14 14`,
  link: "M6.5 9.5l3-3M7.3 4.3l1-1a3.1 3.1 0 0 1 4.4 4.4l-1 1M8.7 11.7l-1 1a3.1 3.1 0 0 1-4.4-4.4l1-1",
  copy: "M5.5 5.5h8v8h-8zM10.5 3V2.5h-8v8H3",
  download: "M8 2v8M4.8 7 8 10.2 11.2 7M2.5 13.5h11",
  file: "M3.5 1.8h5.5l3.5 3.5v8.9h-9zM9 1.8v3.5h3.5",
  columns: "M2 3h12v10H2zM8 3v10",
  screen: "M1.8 2.8h12.4v8H1.8zM5.5 13.8h5M8 10.8v3",
  sun: `${circle(8, 8, 2.7)}M8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7`,
  moon: "M13.5 9.5A5.8 5.8 0 1 1 6.5 2.5a5 5 0 0 0 7 7z",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
