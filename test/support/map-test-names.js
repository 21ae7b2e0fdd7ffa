// Preloaded into a service under test. Names under .test lead to the local server at TEST_SITES_PORT, and no other
// name resolves, so nothing leaves the machine.
import dns from 'node:dns/promises';
import { syncBuiltinESMExports } from 'node:module';
import tls from 'node:tls';

const isTestName = (host) => host?.endsWith('.test');

dns.lookup = async (host) => {
  if (isTestName(host)) return [{ address: '127.0.0.1', family: 4 }];
  throw Object.assign(new Error(`getaddrinfo ENOTFOUND ${host}`), { code: 'ENOTFOUND' });
};

const { connect } = tls;
tls.connect = (options, ...rest) =>
  connect(isTestName(options.host) ? { ...options, port: Number(process.env.TEST_SITES_PORT) } : options, ...rest);

syncBuiltinESMExports();
