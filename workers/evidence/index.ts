import type { Runtime } from '../../infra/runtime.ts';
import type { Stage } from '../runner/stage.ts';

export const evidenceStages: ((runtime: Runtime) => Stage)[] = [];
