import { execSync } from 'node:child_process';

/** Tests of real processes run the compiled command line. Type errors are `npm run typecheck`'s job. */
export default function build() {
  execSync('npx tsc --noCheck --incremental --tsBuildInfoFile dist/.tsbuildinfo', { stdio: 'inherit' });
}
