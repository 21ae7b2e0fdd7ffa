import { readFileSync } from 'node:fs';
import { environmentSchema, readEnvironment } from '../../infra/config.ts';
import { settingFields } from '../../shared/merchant-settings.ts';

test('the manual lists every setting of a process and of a merchant', () => {
  const manual = readFileSync(new URL('../../docs/configuration.md', import.meta.url), 'utf8');
  const names = [...Object.keys(environmentSchema.shape), ...Object.keys(settingFields)];
  expect(names.filter((name) => !manual.includes(`\`${name}\` `) && !manual.includes(`\`${name}\`,`))).toEqual([]);
});

test('an empty setting is unset, and each bad one is named', () => {
  expect(readEnvironment({ TRIBUTARY_RETENTION_DAYS: ' ' }).TRIBUTARY_RETENTION_DAYS).toBe(30);
  expect(() => readEnvironment({ TRIBUTARY_RETENTION_DAYS: '30d', TRIBUTARY_API_RATE: '0' })).toThrow(
    /^TRIBUTARY_RETENTION_DAYS: must be a number of days\nTRIBUTARY_API_RATE: /,
  );
});
