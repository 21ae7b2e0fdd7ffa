/** A grant covers itself and all beneath it; `p:*` is `p`, and `*` is everything. Never upward. */
function covers(grant: string, scope: string): boolean {
  const base = grant.endsWith(':*') ? grant.slice(0, -2) : grant;
  return grant === '*' || (scope.startsWith(base) && (scope.length === base.length || scope[base.length] === ':'));
}

export const grantsCover = (grants: readonly string[], scope: string): boolean =>
  grants.some((grant) => covers(grant, scope));
