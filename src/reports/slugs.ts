import { sha256 } from '../storage/files.js';

const MAX_STEM = 40;

/** A user's name as part of a file name or of a LaTeX label. A name with more than ASCII is told apart by a hash. */
export function slugOf(name: string): string {
  const words = name.toLowerCase().match(/[a-z0-9]+/g) ?? [];
  const stem = words.join('-').slice(0, MAX_STEM);
  return stem && /^[ -~]+$/.test(name) ? stem : [stem, sha256(name).slice(0, 6)].filter(Boolean).join('-');
}

/** Gives a function that returns its slug, with a number after it if that has been given before. */
export function distinctSlugs(): (...parts: (string | null)[]) => string {
  const taken = new Set<string>();
  return (...parts) => {
    const wanted = parts.flatMap((part) => (part === null ? [] : slugOf(part))).join('-');
    let slug = wanted;
    for (let number = 2; taken.has(slug); number++) slug = `${wanted}-${number}`;
    taken.add(slug);
    return slug;
  };
}
