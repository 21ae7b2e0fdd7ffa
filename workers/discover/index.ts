import type { Runtime } from '../../infra/runtime.ts';
import type { Stage } from '../runner/stage.ts';
import { discoverStage } from './stage.ts';

export const discoverStages: ((runtime: Runtime) => Stage)[] = [discoverStage];
