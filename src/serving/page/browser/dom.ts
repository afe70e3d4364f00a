// What the user types, and what the server answers, reaches the page only as text nodes.
import { type Language, PHRASES, type PhraseName } from './phrases.js';

export type Content = Node | string;
type Values = Record<string, Content | number>;

const STORED_LANGUAGE = 'acbilstm-language';
const phrases = new WeakMap<Element, () => Content[]>();
let language: Language = 'en';

export function byId<Type extends HTMLElement = HTMLInputElement>(id: string): Type {
  return document.getElementById(id) as Type;
}

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]>,
  ...children: Content[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function filled(name: PhraseName, values: Values): Content[] {
  const valueFor = (key: string): Content => {
    const value = values[key];
    return typeof value === 'number' ? value.toLocaleString('en') : value;
  };
  return PHRASES[language][name].split('**').flatMap((stretch, place) => {
    const parts = stretch.split(/\{(\w+)\}/).map((part, at) => (at % 2 === 0 ? part : valueFor(part)));
    return place % 2 === 0 ? parts : [make('strong', {}, ...parts)];
  });
}

/** A phrase that follows the language, so that switching it loses no answer. */
export function say(name: PhraseName, values: Values = {}): HTMLElement {
  const element = make('span', { className: 'phrase' }, ...filled(name, values));
  phrases.set(element, () => filled(name, values));
  return element;
}

export function listed(items: Content[]): HTMLElement {
  return make('span', {}, ...items.flatMap((item, at) => (at === 0 ? [item] : [say('comma'), item])));
}

/** A model is never certain, so rounding gives neither 0 nor 100. */
export function percent(probability: number): string {
  if (probability < 0.001) return '<0.1%';
  return probability > 0.999 ? '>99.9%' : `${(100 * probability).toFixed(1)}%`;
}

function setLanguage(chosen: Language): void {
  language = chosen;
  document.documentElement.lang = chosen === 'zh' ? 'zh-CN' : 'en';
  document.title = `${PHRASES[chosen].title} · acbilstm`;
  for (const element of document.querySelectorAll('.phrase'))
    element.replaceChildren(...(phrases.get(element)?.() ?? []));
}

/** A browser that blocks storage throws on any use of it, and the choice then lasts for this visit. */
function withStorage<Result>(use: (storage: Storage) => Result): Result | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

export function setUpLanguages(): void {
  const wishes = [withStorage((storage) => storage.getItem(STORED_LANGUAGE)), ...navigator.languages];
  setLanguage(wishes.find((wish) => /^(zh|en)\b/.test(wish ?? ''))?.startsWith('zh') ? 'zh' : 'en');
  for (const element of document.querySelectorAll<HTMLElement>('[data-say]')) {
    element.append(say(element.dataset.say as PhraseName));
  }
  byId('language').append(say('otherLanguage'));
  byId('language').onclick = (): void => {
    setLanguage(language === 'zh' ? 'en' : 'zh');
    withStorage((storage) => storage.setItem(STORED_LANGUAGE, language));
  };
}
