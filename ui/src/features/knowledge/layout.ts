export type Point = { x: number; y: number };

const ROUNDS = 250;
const GOLDEN_ANGLE = 2.39996;
const SPACING = 75;
/** Labels are wide, so neighbours need more room beside than above. */
const STRETCH = 2.2;

/** Places nodes so that linked ones are near. The same graph always gives the same picture. */
export function layOut(count: number, links: [number, number][]): Point[] {
  const nodes = Array.from({ length: count }, (_, index) => {
    const radius = SPACING * Math.sqrt(index + 0.5);
    const angle = index * GOLDEN_ANGLE;
    return { x: radius * Math.cos(angle), y: radius * Math.sin(angle), dx: 0, dy: 0 };
  });
  type Node = (typeof nodes)[number];
  const part = (a: Node, b: Node, force: (distance: number) => number): void => {
    const [x, y] = [a.x - b.x, a.y - b.y];
    const distance = Math.sqrt(x * x + y * y) || 1;
    const share = force(distance) / distance;
    a.dx += x * share;
    a.dy += y * share;
    b.dx -= x * share;
    b.dy -= y * share;
  };
  const repel = (distance: number): number => SPACING ** 2 / distance;
  const attract = (distance: number): number => (-0.4 * distance ** 2) / SPACING;
  for (let round = 0; round < ROUNDS; round++) {
    nodes.forEach((a, index) => {
      for (const b of nodes.slice(0, index)) part(a, b, repel);
    });
    for (const [from, to] of links) {
      const [a, b] = [nodes[from], nodes[to]];
      if (a && b) part(a, b, attract);
    }
    const longest = SPACING * 0.5 * (1 - round / ROUNDS);
    for (const node of nodes) {
      const [dx, dy] = [node.dx - node.x * 3, node.dy - node.y * 2];
      const share = Math.min(1, longest / (Math.hypot(dx, dy) || 1));
      Object.assign(node, { x: node.x + dx * share, y: node.y + dy * share, dx: 0, dy: 0 });
    }
  }
  return nodes.map(({ x, y }) => ({ x: x * STRETCH, y }));
}
