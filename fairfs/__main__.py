from fairfs.cli import main

raise SystemExit(main())
