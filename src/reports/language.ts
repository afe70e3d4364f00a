// A report is written once in each language. Each text stands beside its translation, where it is used.

/** Picks the version in one language. */
export type Say = <Text>(english: Text, chinese: Text) => Text;

export const english: Say = (text) => text;
export const chinese: Say = (_, text) => text;

/** A sentence, or nothing where it does not apply. */
export type Sentence = string | false | null | undefined;

export const paragraph = (say: Say, sentences: Sentence[]): string => sentences.filter(Boolean).join(say(' ', ''));

/** As in `report.html` and `report.zh.html`. */
export const fileName = (say: Say, stem: string, extension: string): string => `${stem}${say('', '.zh')}.${extension}`;
