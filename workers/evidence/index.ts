import { evidenceStage } from './stage.ts';

export const evidenceStages = [evidenceStage];
