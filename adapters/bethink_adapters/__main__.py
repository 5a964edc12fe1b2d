from bethink_adapters.main import main

main()
