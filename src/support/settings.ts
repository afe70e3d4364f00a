import { z } from 'zod';

/** A file or folder. A relative one is read from the folder of the config file that names it. */
export function pathSetting(): z.ZodString {
  return z.string().min(1).meta({ path: true });
}
