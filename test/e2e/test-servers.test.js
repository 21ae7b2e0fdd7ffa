import { Redis } from 'ioredis';
import { createDatabase, query, redisUrl } from '../support/servers.js';

test('each test gets a database of its own', async () => {
  const databases = [await createDatabase(), await createDatabase()];
  for (const { url, drop } of databases) {
    await query(url, 'CREATE TABLE only_once ()');
    await drop();
    await expect(query(url, 'SELECT')).rejects.toThrow('does not exist');
  }
});

test('each test gets a Redis database of its own', async () => {
  const [first, second] = [new Redis(redisUrl()), new Redis(redisUrl())];
  await first.set('key', 'value');
  const values = [await first.get('key'), await second.get('key')];
  await Promise.all([first.quit(), second.quit()]);
  expect(values).toEqual(['value', null]);
});
