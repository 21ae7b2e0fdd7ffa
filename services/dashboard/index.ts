import type { Router } from 'express';
import type { App } from '../http/app.ts';
import type { Route } from '../http/route.ts';

export const dashboardRoutes: readonly Route[] = [];

export const dashboardPages = (_app: App): Router[] => [];
