import { render } from 'preact';
import { App } from './app.tsx';
import { followTheme } from './theme.ts';
import './styles/index.css';

followTheme();
render(<App />, document.getElementById('app')!);
