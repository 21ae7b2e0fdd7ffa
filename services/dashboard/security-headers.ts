import helmet from 'helmet';

const [SELF, NONE] = [["'self'"], ["'none'"]];

/** `looser` replaces directives of the content security policy. */
export const securityHeaders = (looser: Record<string, string[]> = {}) =>
  helmet({
    contentSecurityPolicy: {
      useDefaults: false,
      directives: {
        defaultSrc: NONE,
        scriptSrc: SELF,
        styleSrc: SELF,
        imgSrc: SELF,
        connectSrc: SELF,
        baseUri: NONE,
        formAction: NONE,
        frameAncestors: NONE,
        ...looser,
      },
    },
    // Under `no-referrer`, a browser may blank the Origin header that CSRF protection reads.
    referrerPolicy: { policy: 'same-origin' },
    // Other subdomains of the operator's domain are not ours to bind.
    strictTransportSecurity: { includeSubDomains: false },
    xFrameOptions: { action: 'deny' },
  });
