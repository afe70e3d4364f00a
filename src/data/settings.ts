import { z } from 'zod';
import { pathSetting } from '../support/settings.js';
import { LABELLED_CORPUS_NAMES } from './corpora/names.js';

const USUAL_SHARE = 0.1;

const column = z.union([z.string().min(1), z.int().min(1)]);
const columns = z.union([...column.options, z.array(column).min(1)]);

export const dataSettings = z
  .strictObject({
    corpus: z
      .enum(LABELLED_CORPUS_NAMES)
      .optional()
      .describe('A named corpus. All but `crisisnlp` are fetched if missing.'),
    path: pathSetting()
      .optional()
      .describe('One labelled file, or a folder with a folder for each class, to be split into train, dev and test.'),
    train: pathSetting().optional().describe('The training file, for data that is already split.'),
    dev: pathSetting().optional().describe('The dev file. Without it, `devShare` of the training file is held out.'),
    test: pathSetting().optional().describe('The test file. Without it, data that is already split has no test part.'),
    unlabelled: pathSetting()
      .optional()
      .describe('A file of texts with no labels, for `model.type: prompt` to learn from as well.'),
    classes: z
      .union([pathSetting(), z.array(z.union([z.string().trim().min(1), z.number()])).min(1)])
      .optional()
      .describe(
        'Classes that need no labelled rows: a list of names, or a file with a class and then any description on each row.',
      ),
    text: columns
      .optional()
      .describe('The column of texts: its name, or its number from 1. A list of columns is joined. Found if unset.'),
    pair: columns
      .optional()
      .describe(
        'For pairs of texts: the column of the second. Found if unset, beside `sentence1`, `text_a` or `text`. With `none`, texts are single.',
      ),
    label: columns
      .optional()
      .describe(
        'The column of labels: its name, or its number from 1. A list names a 0/1 column for each label, or the levels of a hierarchy. Found if unset.',
      ),
    exactLabels: z
      .boolean()
      .optional()
      .describe(
        'Take labels as they are written: `IT` and `it` are two classes, so are `1` and `1.0`, and `nan` is one too.',
      ),
    labelSeparator: z
      .string()
      .min(1)
      .optional()
      .describe(
        'For multi-label data: each of its characters parts the labels in a cell, and an empty cell means that none ' +
          'applies. `none` reads every cell as one class.',
      ),
    levelSeparator: z
      .string()
      .min(1)
      .optional()
      .describe(
        'What stands between the levels of one label in a hierarchy. Left out: `##`. With `none`, labels have no levels.',
      ),
    separator: z
      .string()
      .min(1)
      .optional()
      .describe('What stands between the cells of a text file, of any length. `\\t` is a tab. Found if unset.'),
    sheet: columns
      .optional()
      .describe(
        'The sheet of a workbook: its name, or its number from 1. A list is read as one table. Found if unset.',
      ),
    encoding: z
      .string()
      .min(1)
      .optional()
      .describe(
        'The encoding of your files, such as gb18030, utf-16 or big5. The first two and UTF-8 are found if unset.',
      ),
    group: column
      .optional()
      .describe(
        'A column such as the customer or the ticket. Rows with one value in it stay on one side of the split.',
      ),
    time: column
      .optional()
      .describe('A column of dates or numbers. The latest rows are test, and those before them dev.'),
    splitSeed: z.int().min(0).default(0).describe('Chooses which texts go to dev and test.'),
    devShare: z.number().gt(0).lt(1).default(USUAL_SHARE).describe('The share of each class that is held out as dev.'),
    testShare: z
      .number()
      .min(0)
      .lt(1)
      .default(USUAL_SHARE)
      .describe('The share of each class that is held out as test.'),
    folds: z
      .int()
      .min(2)
      .max(100)
      .optional()
      .describe('Cut one file into this many folds, in place of `testShare`. Dev is `devShare` of the other folds.'),
    fold: z.int().min(1).optional().describe('The fold that is the test part, from 1.'),
    maxTrainRows: z.int().min(2).optional().describe('Train on at most this many rows, each class in proportion.'),
  })
  .superRefine((settings, context) => {
    const refuse = (key: string, message: string): void => context.addIssue({ code: 'custom', path: [key], message });
    const splitFile = (['train', 'dev', 'test'] as const).find((key) => settings[key] !== undefined);
    const sources = (['corpus', 'path', splitFile] as const).filter((key) => key && settings[key] !== undefined);
    if (sources[1]) {
      refuse(sources[1], `data.${sources[0]} is set too; keep one of data.corpus, data.path and data.train/dev/test`);
    } else if (splitFile && splitFile !== 'train') {
      refuse(splitFile, 'needs data.train as well; to split one file, use data.path');
    }
    for (const key of ['group', 'time'] as const) {
      if (settings[key] === undefined || !(settings.corpus ?? settings.dev)) continue;
      refuse(
        key,
        `splits a file of your own, and data.${settings.corpus ? 'corpus' : 'dev'} is set; give all the rows as data.path`,
      );
    }
    if ((settings.fold ?? 0) > (settings.folds ?? 0)) refuse('fold', `needs data.folds of at least ${settings.fold}`);
    if (settings.folds && !settings.fold)
      refuse('folds', 'needs data.fold as well, to say which fold is the test part');
    if (!splitFile && !settings.folds && settings.devShare + settings.testShare >= 1) {
      refuse('devShare', 'data.devShare and data.testShare leave nothing to train on; their sum must be under 1');
    }
  });

export type DataSettings = z.infer<typeof dataSettings>;

/** Unsets what a run with few labels learns from besides its rows. */
export const NO_HINTS = { unlabelled: undefined, classes: undefined };

/** Whether the settings leave the split to us. */
export function hasUsualSplit({ devShare, testShare, folds, time }: DataSettings): boolean {
  return devShare === USUAL_SHARE && testShare === USUAL_SHARE && folds === undefined && time === undefined;
}

/** The corpus or the file to train on, if the settings name one. */
export function trainingSourceOf({ corpus, path, train }: DataSettings): string | undefined {
  return corpus ?? path ?? train;
}
