import { defineCommand, jsonOption } from '../command.js';
import { print, toJson } from '../output.js';
import { formatTable } from '../table.js';

export const doctorCommand = defineCommand({
  name: 'doctor',
  summary: 'Check what works on this machine',
  options: { json: jsonOption },
  async run({ json }): Promise<number> {
    const { doctor } = await import('../../workflows/doctor.js');
    const checks = await doctor();
    const rows = checks.flatMap(({ name, status, detail }) =>
      detail.split('\n').map((line, index) => (index === 0 ? [name, status, line] : ['', '', line])),
    );
    await print(json ? toJson(checks) : formatTable(rows, 3));
    return checks.some(({ status }) => status === 'broken') ? 1 : 0;
  },
});
