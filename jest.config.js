const common = {
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2023', parser: { syntax: 'typescript' } } }] },
  modulePathIgnorePatterns: ['<rootDir>/dist', '<rootDir>/.tools', '<rootDir>/.tributary'],
};

export default {
  testTimeout: 60_000,
  projects: [
    { ...common, displayName: 'pure', testMatch: ['<rootDir>/test/{unit,conformance}/**/*.test.js'] },
    {
      ...common,
      displayName: 'service',
      testMatch: ['<rootDir>/test/{e2e,browser,faults}/**/*.test.js'],
      globalSetup: '<rootDir>/test/support/start-servers.js',
      globalTeardown: '<rootDir>/test/support/stop-servers.js',
    },
  ],
};
