// <fd-ways> shows the panel of the tab that is chosen.
customElements.define("fd-ways", class extends HTMLElement {
  connectedCallback() {
    const tabs = [...this.querySelectorAll("[role=tab]")];
    const panels = this.querySelectorAll("[role=tabpanel]");
    const choose = (chosen) => tabs.forEach((tab, at) => {
      Object.assign(tab, { ariaSelected: String(at === chosen), tabIndex: at === chosen ? 0 : -1 });
      panels[at].hidden = at !== chosen;
      if (at === chosen) tab.focus();
    });
    tabs.forEach((tab, at) => {
      tab.onclick = () => choose(at);
      tab.onkeydown = ({ key }) => {
        const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
        if (step) choose((at + step + tabs.length) % tabs.length);
      };
    });
  }
});
