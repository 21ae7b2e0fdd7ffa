// The baseline: the usual way to write this service on the same packages. It keeps no Merkle log, which flatters it.
import { createHash } from 'node:crypto';
import * as ed from '@noble/ed25519';
import { Queue } from 'bullmq';
import canonicalize from 'canonicalize';
import pg from 'pg';

ed.hashes.sha512 = (message) => createHash('sha512').update(message).digest();

export const { WEBHOOK_SECRET, EVENT_SECRET } = process.env;
export const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL });
export const connection = { url: process.env.REDIS_URL };

const options = { connection, defaultJobOptions: { removeOnComplete: true, attempts: 5, backoff: 1_000 } };
const stages = ['detect', 'attest', 'graph', 'calculate', 'deliver'];
export const queues = Object.fromEntries(stages.map((name) => [name, new Queue(name, options)]));

const seed = Buffer.alloc(32, 9);
const bytes = (value) => Buffer.from(canonicalize(value));

export const publicKey = Buffer.from(ed.getPublicKey(seed)).toString('base64url');
export const hashOf = (text) => `sha256:${createHash('sha256').update(text).digest('hex')}`;
export const recordHash = (record) => hashOf(bytes(record));
export const sign = (value) => Buffer.from(ed.sign(bytes(value), seed)).toString('base64url');
export const verify = ({ signature, ...record }) =>
  ed.verify(Buffer.from(signature, 'base64url'), bytes(record), Buffer.from(record.creator_key, 'base64url'));
