import { pino, type Logger } from 'pino';
import type { Environment } from './config.ts';

export type { Logger };

/** Errors are logged by their message, code and stack alone: a driver's error can carry the values it was given. */
const describeError = (error: Error & { code?: unknown }) => ({
  message: error.message,
  code: error.code,
  stack: error.stack,
});

export const createLogger = (env: Environment): Logger =>
  pino(
    {
      level: env.TRIBUTARY_LOG_LEVEL,
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      serializers: { err: describeError },
    },
    pino.destination({ dest: 1, sync: true }),
  );
